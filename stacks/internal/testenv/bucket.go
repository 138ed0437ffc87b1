package testenv

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Bucket starts fake-gcs-server on loopback. It returns the URL of an empty bucket, and the variables with which
// a service and its CLI use that server. Any other request that they make fails the test.
func Bucket(t testing.TB, executable string) (url string, variables []string) {
	t.Helper()
	if _, err := os.Stat(executable); err != nil {
		Lack(t, "there is no fake-gcs-server; `make bin/fake-gcs-server` builds it")
	}
	seed := t.TempDir()
	if err := os.Mkdir(filepath.Join(seed, "state"), 0o700); err != nil {
		t.Fatal(err)
	}
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a process tried to reach %s%s", r.Host, r.URL.Path)
		http.NotFound(w, r)
	}))
	t.Cleanup(trap.Close)
	// The server must be told its own port, which another process may take first.
	for range 3 {
		if address := freeAddress(t); serveBucket(t, executable, address, seed) {
			return "gs://state/team", []string{
				"STORAGE_EMULATOR_HOST=" + address, "GOOGLE_OAUTH_ACCESS_TOKEN=dummy",
				"HTTP_PROXY=" + trap.URL, "HTTPS_PROXY=" + trap.URL, "GCE_METADATA_HOST=" + strings.TrimPrefix(trap.URL, "http://"),
			}
		}
	}
	t.Fatal("fake-gcs-server did not start")
	return "", nil
}

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func serveBucket(t testing.TB, executable, address, seed string) bool {
	host, port, _ := net.SplitHostPort(address)
	server := exec.Command(executable, "-scheme", "http", "-host", host, "-port", port, "-public-host", address,
		"-external-url", "http://"+address, "-backend", "memory", "-data", seed, "-log-level", "error")
	server.Env = []string{}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = server.Process.Kill()
		<-exited
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if answer, err := http.Get("http://" + address + "/storage/v1/b/state"); err == nil {
			answer.Body.Close()
			return answer.StatusCode == http.StatusOK
		}
		select {
		case <-exited:
			return false
		case <-time.After(20 * time.Millisecond):
		}
	}
	return false
}
