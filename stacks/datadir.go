package stacks

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"stackyard/config"
)

// What a data directory holds.
const (
	databaseFile   = "stackyard.db"
	stateDir       = "state"
	secretKeyFile  = "secret-key"
	adminTokenFile = "admin-token"
	nodeIDFile     = "node-id"
	// nextKeyFile holds the new key while a rotation is under way, and previousKeyFile the old one afterwards.
	nextKeyFile     = "secret-key.next"
	previousKeyFile = "secret-key.previous"
	// movedFile keeps a database that has been moved from being served as well.
	movedFile = "moved"
)

// dataDir is the directory that one process has to itself.
type dataDir struct {
	root string
	// lock is nil for a command that only looks, beside the service.
	lock *os.File
	// node names whichever process has this directory, across restarts.
	node string
}

func openDataDir(root string) (*dataDir, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data directory; choose another with --data-dir: %w", err)
	}
	lock, err := os.Open(root)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		return nil, fmt.Errorf("another Stackyard is using %s; stop it, or choose another --data-dir: %w", root, err)
	}
	return &dataDir{root: root, lock: lock}, nil
}

func (d *dataDir) close() {
	if d.lock == nil {
		return
	}
	// A child between its fork and its exec shares the lock, so closing alone may not free it at once.
	_ = syscall.Flock(int(d.lock.Fd()), syscall.LOCK_UN)
	d.lock.Close()
}

func (d *dataDir) path(name string) string { return filepath.Join(d.root, name) }

func (d *dataDir) has(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}

func (d *dataDir) identify() error {
	node, keep, err := d.secret(nodeIDFile, "")
	if err == nil && keep != nil {
		err = keep()
	}
	d.node = node
	return err
}

// secret returns the setting, or else the file's value, or else a new random value.
// Only for a new value is keep set, and the file is written when it is called.
func (d *dataDir) secret(name, setting string) (value string, keep func() error, err error) {
	if setting != "" {
		return setting, nil, nil
	}
	if value, err = config.ReadValue(d.path(name)); errors.Is(err, fs.ErrNotExist) {
		value = rand.Text() + rand.Text()
		return value, func() error { return d.write(name, value+"\n") }, nil
	}
	if err == nil && len(value) < 32 {
		err = fmt.Errorf("%s must hold 32 characters or more; put the original back", d.path(name))
	}
	return value, nil, err
}

// write makes a file that only its owner can read, and that a crash leaves whole or absent.
func (d *dataDir) write(name, content string) error {
	file, err := os.CreateTemp(d.root, name+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), d.path(name)); err != nil {
		return err
	}
	return d.lock.Sync()
}
