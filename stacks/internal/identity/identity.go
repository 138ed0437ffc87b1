// Package identity verifies what outside issuers say of people and of CI jobs.
package identity

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"stackyard/config"
	"stackyard/stacks/internal/model"
)

const iapIssuer = "https://cloud.google.com/iap"

// Issuers talks to the issuers that the settings name, and to no others. It finds each one's keys
// on first use, so that an issuer that is down does not stop the service from starting.
type Issuers struct {
	settings config.Settings
	client   *http.Client
	iap      *oidc.IDTokenVerifier

	mutex     sync.Mutex
	providers map[string]*oidc.Provider
}

// New makes no call.
func New(settings config.Settings) *Issuers {
	i := &Issuers{settings: settings, client: &http.Client{Timeout: 10 * time.Second}, providers: map[string]*oidc.Provider{}}
	keys := oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), i.client), settings.IAPKeysURL)
	i.iap = oidc.NewVerifier(iapIssuer, keys, &oidc.Config{ClientID: settings.IAPAudience, SupportedSigningAlgs: []string{oidc.ES256}})
	return i
}

func (i *Issuers) provider(ctx context.Context, issuer string) (*oidc.Provider, error) {
	i.mutex.Lock()
	provider := i.providers[issuer]
	i.mutex.Unlock()
	if provider != nil {
		return provider, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, i.client), issuer)
	if err != nil {
		return nil, fmt.Errorf("the issuer %s does not answer as one: %w", issuer, err)
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.providers[issuer] = provider
	return provider, nil
}

// claims are the ones that any of the issuers sends and that matter here.
type claims struct {
	Issuer string `json:"iss"`
	Nonce  string `json:"nonce"`
	Email  string `json:"email"`
	// Some issuers send a string.
	EmailVerified any    `json:"email_verified"`
	HostedDomain  string `json:"hd"`
	Repository    string `json:"repository"`
	RepositoryID  string `json:"repository_id"`
	Ref           string `json:"ref"`
	EventName     string `json:"event_name"`
}

func (c claims) verifiedEmail() string {
	if fmt.Sprint(c.EmailVerified) != "true" {
		return ""
	}
	return strings.ToLower(c.Email)
}

// verify checks the signature, the issuer, the audience and the time.
func (i *Issuers) verify(ctx context.Context, issuer, audience, raw string) (*oidc.IDToken, claims, error) {
	var said claims
	provider, err := i.provider(ctx, issuer)
	if err != nil {
		return nil, said, err
	}
	token, err := provider.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, raw)
	if err == nil {
		err = token.Claims(&said)
	}
	return token, said, err
}

// Attempt ties a sign-in's return to its start. The browser keeps it, sealed.
type Attempt struct {
	State, Nonce, Verifier string
	Started                time.Time
}

func (i *Issuers) oauth(ctx context.Context) (*oauth2.Config, error) {
	provider, err := i.provider(ctx, i.settings.OIDCIssuer)
	if err != nil {
		return nil, err
	}
	return &oauth2.Config{
		ClientID: i.settings.OIDCClientID, ClientSecret: i.settings.OIDCClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: i.settings.PublicURL + "/auth/callback", Scopes: strings.Fields(strings.ReplaceAll(i.settings.OIDCScopes, ",", " ")),
	}, nil
}

// Begin starts the code flow with PKCE, and returns where to send the browser.
func (i *Issuers) Begin(ctx context.Context) (string, Attempt, error) {
	flow, err := i.oauth(ctx)
	if err != nil {
		return "", Attempt{}, err
	}
	attempt := Attempt{oauth2.GenerateVerifier(), oauth2.GenerateVerifier(), oauth2.GenerateVerifier(), time.Now()}
	return flow.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), attempt, nil
}

// Finish trades the code that the browser brought back for the person's identity.
func (i *Issuers) Finish(ctx context.Context, attempt Attempt, code string) (model.Identity, error) {
	flow, err := i.oauth(ctx)
	if err != nil {
		return model.Identity{}, err
	}
	answer, err := flow.Exchange(oidc.ClientContext(ctx, i.client), code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return model.Identity{}, fmt.Errorf("the issuer refused the code: %w", err)
	}
	raw, _ := answer.Extra("id_token").(string)
	token, said, err := i.verify(ctx, i.settings.OIDCIssuer, i.settings.OIDCClientID, raw)
	switch {
	case err != nil:
		return model.Identity{}, err
	case said.Nonce != attempt.Nonce:
		return model.Identity{}, errors.New("the issuer's answer belongs to another sign-in")
	case !strings.Contains(said.verifiedEmail(), "@"):
		return model.Identity{}, errors.New("the issuer sent no verified e-mail address")
	}
	person := model.Identity{Email: said.verifiedEmail(), Domain: strings.ToLower(said.HostedDomain)}
	// Anyone can make a Google account under any address that they can read. Only hd says that an organisation manages it.
	if i.settings.OIDCIssuer != config.GoogleIssuer {
		person.Domain = person.Email[strings.LastIndex(person.Email, "@")+1:]
	}
	var all map[string]json.RawMessage
	if err := token.Claims(&all); err != nil {
		return person, err
	}
	var single string
	if groups := all[i.settings.OIDCGroupsClaim]; json.Unmarshal(groups, &person.Groups) != nil && json.Unmarshal(groups, &single) == nil {
		person.Groups = []string{single}
	}
	return person, nil
}

// FromIAP verifies the header that Google's Identity-Aware Proxy signs.
func (i *Issuers) FromIAP(ctx context.Context, assertion string) (model.Identity, error) {
	var said claims
	token, err := i.iap.Verify(ctx, assertion)
	if err == nil {
		err = token.Claims(&said)
	}
	if err == nil && !strings.Contains(said.Email, "@") {
		err = errors.New("it names no e-mail address")
	}
	return model.Identity{Email: strings.ToLower(said.Email), Domain: strings.ToLower(said.HostedDomain)}, err
}

// IsJWT tells an issuer's token from one of ours.
func IsJWT(token string) bool {
	return strings.HasPrefix(token, "eyJ") && strings.Count(token, ".") == 2
}

// FromCI returns the first rule that trusts a token.
func (i *Issuers) FromCI(ctx context.Context, raw string) (config.CI, error) {
	// The unverified claims only choose which rules to try.
	var claimed claims
	payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(raw, ".")[1])
	_ = json.Unmarshal(payload, &claimed) // what does not parse fits no rule
	refusal := errors.New("no rule under `ci` in the settings names its issuer with its repository and ref, or with its account")
	for _, rule := range i.settings.CI {
		if !trusts(rule, claimed) {
			continue
		}
		_, said, err := i.verify(ctx, rule.Issuer, rule.Audience, raw)
		if err == nil && trusts(rule, said) {
			return rule, nil
		} else if err != nil {
			refusal = err
		}
	}
	return config.CI{}, refusal
}

// FromAccount checks that a token is one account's, for one audience. Its errors are for the hook's owner.
func (i *Issuers) FromAccount(ctx context.Context, issuer, audience, account, raw string) error {
	if !IsJWT(raw) {
		return errors.New("it brought no token; turn on authentication in the push subscription")
	}
	_, said, err := i.verify(ctx, issuer, audience, raw)
	if err == nil && said.verifiedEmail() != account {
		err = fmt.Errorf("its token is not for the verified address %s", account)
	}
	return err
}

func trusts(rule config.CI, said claims) bool {
	if said.Issuer != rule.Issuer {
		return false
	}
	if rule.Account != "" {
		return said.verifiedEmail() == rule.Account
	}
	// A pull_request_target job has the base branch's ref, and often runs a stranger's code.
	return strings.EqualFold(said.Repository, rule.Repository) && slices.Contains([]string{"", said.RepositoryID}, rule.RepositoryID) &&
		model.MatchesAny([]string{rule.Ref}, said.Ref) && said.EventName != "pull_request_target"
}
