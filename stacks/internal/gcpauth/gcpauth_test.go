package gcpauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckNamesTheStepThatFailed(t *testing.T) {
	// The service may act as deployer, and only deployer may read acme-prod.
	google := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch call := r.Header.Get("Authorization") + " " + r.URL.Path; {
		case r.URL.Path == "/token" && r.FormValue("refresh_token") == "good":
			fmt.Fprint(w, `{"access_token": "own"}`)
		case r.URL.Path == "/token" || strings.HasPrefix(call, "Bearer expired"):
			w.WriteHeader(http.StatusUnauthorized)
		case call == "Bearer own /v1/projects/-/serviceAccounts/deployer:generateAccessToken":
			fmt.Fprint(w, `{"accessToken": "deployer"}`)
		case call == "Bearer deployer /v1/projects/acme-prod":
			fmt.Fprint(w, `{}`)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer google.Close()
	user := func(refreshToken string) string {
		return fmt.Sprintf(`{"type": "authorized_user", "client_id": "i", "client_secret": "s", "refresh_token": %q, "token_uri": %q}`, refreshToken, google.URL+"/token")
	}
	file := filepath.Join(t.TempDir(), "user.json")
	if err := os.WriteFile(file, []byte(user("good")), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		variable, value, impersonate string
		want                         error
	}{
		"default credentials": {"GOOGLE_APPLICATION_CREDENTIALS", file, "deployer", nil},
		"a path":              {"GOOGLE_CREDENTIALS", file, "deployer", nil},
		"a token":             {"GOOGLE_OAUTH_ACCESS_TOKEN", "own", "deployer", nil},
		"revoked":             {"GOOGLE_CREDENTIALS", user("revoked"), "", ErrCredentials},
		"not JSON":            {"GOOGLE_CREDENTIALS", "private", "", ErrCredentials},
		"expired":             {"GOOGLE_OAUTH_ACCESS_TOKEN", "expired", "", ErrCredentials},
		"another account":     {"GOOGLE_CREDENTIALS", user("good"), "owner", ErrImpersonation},
		"no role":             {"GOOGLE_CREDENTIALS", user("good"), "", ErrProject},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "")
			t.Setenv("GOOGLE_CREDENTIALS", "")
			t.Setenv("GCE_METADATA_HOST", strings.TrimPrefix(google.URL, "http://"))
			t.Setenv(test.variable, test.value)
			err := Checker{Endpoint: google.URL}.Check(t.Context(), "acme-prod", test.impersonate)
			if !errors.Is(err, test.want) || err != nil && strings.Contains(err.Error(), "private") {
				t.Errorf("got %v, want %v", err, test.want)
			}
		})
	}
}
