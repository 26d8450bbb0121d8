package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// slot is one program's folder in the cache. A conda environment cannot be
// moved once made, so a slot is filled in place and a marker is written last.
type slot struct {
	dir  string
	name string
}

func (p Program) slot() (slot, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return slot{}, fmt.Errorf("find a folder for %s: %w", p.Name, err)
	}
	folder := strings.ReplaceAll(strings.Join(p.packages, "_"), "=", "-")
	return slot{dir: filepath.Join(cache, "nodefall", folder), name: p.Name}, nil
}

func (s slot) executable() string { return filepath.Join(s.dir, "bin", s.name) }

func (s slot) marker() string { return filepath.Join(s.dir, ".installed") }

func (s slot) filled() bool { return exists(s.marker()) && exists(s.executable()) }

// fill runs install unless another process gets there first. What an
// interrupted install left behind is removed beforehand.
func (s slot) fill(ctx context.Context, install func() error) error {
	lock, err := lockCache(ctx, filepath.Dir(s.dir))
	if err != nil {
		return err
	}
	defer lock.Close()
	if s.filled() {
		return nil
	}
	if err := os.RemoveAll(s.dir); err != nil {
		return err
	}
	if err := install(); err != nil {
		return err
	}
	if !exists(s.executable()) {
		return fmt.Errorf("the install left no %s", s.executable())
	}
	return os.WriteFile(s.marker(), nil, 0o644)
}

// lockCache holds the whole cache, as installs share conda's package folder.
// Closing the file releases the lock, and so does the death of the process.
func lockCache(ctx context.Context, cache string) (*os.File, error) {
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(cache, "install.lock"), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			select {
			case <-time.After(50 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		file.Close()
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
