package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestUnpackWritesOnlyRegularFilesInsideItsDirectory(t *testing.T) {
	for _, header := range []tar.Header{{Name: "../outside"}, {Name: "a/../../outside"}, {Name: "link", Typeflag: tar.TypeSymlink, Linkname: ".."}} {
		var packed bytes.Buffer
		compressed := gzip.NewWriter(&packed)
		writer, parent := tar.NewWriter(compressed), t.TempDir()
		file, dir := filepath.Join(parent, "archive"), filepath.Join(parent, "inside")
		if err := errors.Join(writer.WriteHeader(&header), writer.Close(), compressed.Close(), os.WriteFile(file, packed.Bytes(), 0o600), os.Mkdir(dir, 0o700)); err != nil {
			t.Fatal(err)
		}
		err := Unpack(t.Context(), file, dir)
		if beside, _ := os.ReadDir(parent); err == nil || len(beside) != 2 {
			t.Errorf("%s: %v, and beside the directory: %v", header.Name, err, beside)
		}
	}
}
