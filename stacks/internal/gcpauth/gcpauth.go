// Package gcpauth tries out the Google credentials that a run on a target would get. It changes nothing.
package gcpauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iamcredentials/v1"
	"google.golang.org/api/option"
)

// The steps at which Check can fail.
var (
	ErrCredentials   = errors.New("the service has no working Google credentials")
	ErrImpersonation = errors.New("the service cannot act as the target's account")
	ErrProject       = errors.New("the credentials work, but cannot read the project")
)

// Checker calls Google. Its zero value is ready.
type Checker struct {
	// Endpoint stands in for all of Google's APIs, if it is set.
	Endpoint string
}

// Check gets a token, exchanges it for one of the account to impersonate, if any, and reads the project.
func (c Checker) Check(ctx context.Context, project, impersonate string) error {
	token, err := ownToken(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCredentials, err)
	}
	if impersonate != "" {
		if token, err = c.tokenOf(ctx, impersonate, token); err != nil {
			return fmt.Errorf("%w: %w", ErrImpersonation, err)
		}
	}
	projects, err := cloudresourcemanager.NewService(ctx, c.options(token)...)
	if err == nil {
		_, err = projects.Projects.Get(project).Context(ctx).Do()
	}
	if err != nil && unauthenticated(err) {
		return fmt.Errorf("%w: %w", ErrCredentials, err)
	} else if err != nil {
		return fmt.Errorf("%w: %w", ErrProject, err)
	}
	return nil
}

func unauthenticated(err error) bool {
	refusal, refused := errors.AsType[*googleapi.Error](err)
	return refused && refusal.Code == http.StatusUnauthorized
}

// ownToken looks where the gcp provider does, in the same order.
func ownToken(ctx context.Context) (string, error) {
	if token := os.Getenv("GOOGLE_OAUTH_ACCESS_TOKEN"); token != "" {
		return token, nil
	}
	credentials, err := findCredentials(ctx)
	if err != nil {
		return "", err
	}
	token, err := credentials.TokenSource.Token()
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

func findCredentials(ctx context.Context) (*google.Credentials, error) {
	setting := strings.TrimSpace(os.Getenv("GOOGLE_CREDENTIALS"))
	if setting == "" {
		return google.FindDefaultCredentials(ctx, iamcredentials.CloudPlatformScope)
	}
	content, err := os.ReadFile(setting)
	if err != nil {
		content = []byte(setting)
	}
	var file struct{ Type google.CredentialsType }
	if json.Unmarshal(content, &file) != nil {
		return nil, errors.New("GOOGLE_CREDENTIALS is neither JSON nor the path of a JSON file") // the text may be a key
	}
	return google.CredentialsFromJSONWithType(ctx, content, file.Type, iamcredentials.CloudPlatformScope)
}

func (c Checker) tokenOf(ctx context.Context, account, ownToken string) (string, error) {
	iam, err := iamcredentials.NewService(ctx, c.options(ownToken)...)
	if err != nil {
		return "", err
	}
	request := &iamcredentials.GenerateAccessTokenRequest{Scope: []string{iamcredentials.CloudPlatformScope}, Lifetime: "60s"}
	answer, err := iam.Projects.ServiceAccounts.GenerateAccessToken("projects/-/serviceAccounts/"+account, request).Context(ctx).Do()
	if err != nil {
		return "", err
	}
	return answer.AccessToken, nil
}

func (c Checker) options(token string) []option.ClientOption {
	options := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: &oauth2.Transport{Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})}})}
	if c.Endpoint != "" {
		options = append(options, option.WithEndpoint(c.Endpoint))
	}
	return options
}
