package cli

import (
	"errors"
	"io"
	"os"
)

// spool is standard output. While this process holds a store's lock without serving
// it, what is bound for a pipe waits in a temporary file. A pager, or a loop that
// runs bipctl for each row, would otherwise keep every other command out of the store.
type spool struct {
	out io.Writer
	// locked reports whether the lock is held in that way. It may be nil.
	locked func() bool
	file   *os.File
}

func (s *spool) Write(data []byte) (int, error) {
	if s.file == nil && s.locked != nil && s.locked() && isPipe(s.out) {
		file, err := os.CreateTemp("", "bipctl-")
		if err != nil {
			return 0, err
		}
		// Where an open file can be removed, none is left however the process ends.
		_ = os.Remove(file.Name())
		s.file = file
	}
	if s.file != nil {
		return s.file.Write(data)
	}
	return s.out.Write(data)
}

// release passes on what has waited.
func (s *spool) release() error {
	file := s.file
	if s.locked, s.file = nil, nil; file == nil {
		return nil
	}
	defer os.Remove(file.Name())
	_, err := file.Seek(0, io.SeekStart)
	if err == nil {
		_, err = io.Copy(s.out, file)
	}
	return errors.Join(err, file.Close())
}

func isPipe(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}
