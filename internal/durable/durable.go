// Package durable writes private files so that a crash leaves either the old
// contents or the new.
package durable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// WriteFile replaces the file at path with data, readable by its owner alone.
func WriteFile(path string, data []byte) error {
	return replace(path, func(file *os.File) error {
		_, err := file.Write(data[writeUncached(file, data):])
		return err
	})
}

// Write is WriteFile for contents that fill produces.
func Write(path string, fill func(io.Writer) error) error {
	return replace(path, func(file *os.File) error { return fill(file) })
}

func replace(path string, fill func(*os.File) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes the names in a folder survive a power cut. Windows has no such call.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
