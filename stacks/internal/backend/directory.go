package backend

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// attributesSuffix ends the file that Pulumi's file backend keeps beside each object.
const attributesSuffix = ".attrs"

type directory string

func openDirectory(dir string) (objects, error) { return directory(dir), os.MkdirAll(dir, 0o700) }

func (d directory) list(_ context.Context, dir string) ([]string, error) {
	var keys []string
	err := fs.WalkDir(os.DirFS(string(d)), dir, func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			keys = append(keys, key)
		}
		return ignoreMissing(err)
	})
	return keys, err
}

func (d directory) read(_ context.Context, key string) ([]byte, error) {
	return os.ReadFile(filepath.Join(string(d), key))
}

func (d directory) remove(_ context.Context, key string) error {
	file := filepath.Join(string(d), key)
	return errors.Join(ignoreMissing(os.Remove(file+attributesSuffix)), ignoreMissing(os.Remove(file)))
}

func (directory) close() {}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
