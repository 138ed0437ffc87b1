package engine

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// executable names this very build, even if an upgrade has since replaced the file.
func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

// holdOpen opens a file under a shared lock, which lasts until every process that has the
// descriptor has ended. Unlike a pid, that cannot be mistaken for a zombie or a later process.
func holdOpen(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// isHeld says whether some process still has the file from holdOpen.
func isHeld(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
}

// PIDs lists the CLIs that the workspace has started, the latest last.
func (w *Workspace) PIDs() []int { return pidsIn(filepath.Join(w.dir, cliFile)) }

func pidsIn(path string) []int {
	content, _ := os.ReadFile(path) // no file, no process
	var pids []int
	for _, line := range strings.Fields(string(content)) {
		if pid, err := strconv.Atoi(line); err == nil && pid > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// firstSignal is true for one caller in a workspace, whether that is the runner or the service.
func firstSignal(dir string) bool {
	return !os.IsExist(os.Mkdir(filepath.Join(dir, signalledFile), 0o700))
}

// killAllWith ends the processes that have this entry in their environment. Providers have
// process groups of their own and outlive a killed CLI by five minutes. It needs Linux's /proc.
func killAllWith(variable string) {
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environments {
		content, _ := os.ReadFile(path) // other users' processes are not ours
		if slices.ContainsFunc(bytes.Split(content, []byte{0}), func(entry []byte) bool { return string(entry) == variable }) {
			if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil && pid != os.Getpid() {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
			}
		}
	}
}

// namelessFile takes a process's output. A pipe would kill the process when its reader dies,
// and a file with a name would put any secret that it prints on disk for others to find.
func namelessFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "output")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// readTail returns the whole lines among the last 256 KiB of a file.
func readTail(file *os.File) string {
	const limit = 256 << 10
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	offset := max(0, info.Size()-limit)
	content, _ := io.ReadAll(io.NewSectionReader(file, offset, limit))
	if offset > 0 {
		_, content, _ = bytes.Cut(content, []byte("\n")) // half a line could be half a secret, which no scrubber knows
	}
	return string(content)
}
