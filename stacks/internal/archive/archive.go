// Package archive packs a directory of regular files into a .tar.gz, and unpacks one.
package archive

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Pack writes dir as a new file that only its owner can read.
func Pack(ctx context.Context, dir, name string) error {
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(file)
	writer := tar.NewWriter(compressed)
	err = writer.AddFS(interruptible{os.DirFS(dir), ctx})
	return errors.Join(err, writer.Close(), compressed.Close(), file.Sync(), file.Close())
}

type interruptible struct {
	fs.FS
	ctx context.Context
}

func (i interruptible) Open(name string) (fs.File, error) {
	if err := i.ctx.Err(); err != nil {
		return nil, err
	}
	return i.FS.Open(name)
}

// Unpack fills dir, which must exist. It refuses links and paths that lead outside, and checks the checksum of the whole.
func Unpack(ctx context.Context, name, dir string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	content, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	for reader := tar.NewReader(content); ctx.Err() == nil; {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err := io.Copy(io.Discard, content) // the checksum comes last
			return err
		case err != nil:
			return err
		case header.Typeflag == tar.TypeDir:
		case header.Typeflag != tar.TypeReg:
			return fmt.Errorf("%q is not a regular file", header.Name)
		default:
			if err := extract(root, header.Name, reader); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func extract(root *os.Root, name string, content io.Reader) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}
