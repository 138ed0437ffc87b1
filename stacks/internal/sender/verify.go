// Package sender knows the senders of webhooks: how each proves itself, and what its events say.
package sender

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// The sources of a hook.
const (
	GitHub   = "github"
	GitLab   = "gitlab"
	Standard = "standard"
	PubSub   = "pubsub"
)

// Sources lists them.
var Sources = []string{GitHub, GitLab, Standard, PubSub}

// Verify checks a raw body against any of the secrets, in constant time. It says whether the signature covers the delivery's id too.
// It does not take Pub/Sub, whose proof is a token.
func Verify(source string, secrets []string, header http.Header, body []byte) (idSigned bool, failure error) {
	for _, secret := range secrets {
		var err error
		switch {
		case secret == "":
			err = errors.New("the hook has no secret")
		case source == GitHub:
			err = verifyGitHub(secret, header, body)
		case source == GitLab && equal(header.Get("X-Gitlab-Token"), secret):
		case source == GitLab && header.Get(standardwebhooks.HeaderWebhookSignature) == "":
			err = errors.New("X-Gitlab-Token is missing or is not the hook's secret")
		default:
			err = verifyStandard(secret, header, body)
			idSigned = err == nil
		}
		if err == nil {
			return idSigned, nil
		}
		failure = cmp.Or(failure, err)
	}
	return false, failure
}

// equal compares hashes, so that not even the length shows.
func equal(a, b string) bool {
	first, second := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(first[:], second[:])
}

func verifyGitHub(secret string, header http.Header, body []byte) error {
	given := header.Get("X-Hub-Signature-256")
	if given == "" {
		return errors.New("X-Hub-Signature-256 is missing; set the hook's secret at GitHub")
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	if !equal(strings.ToLower(given), "sha256="+hex.EncodeToString(mac.Sum(nil))) {
		return errors.New("X-Hub-Signature-256 does not match; check that the sender has the hook's secret")
	}
	return nil
}

// verifyStandard takes the key to be the base64 after whsec_, and any other secret to be the key itself.
func verifyStandard(secret string, header http.Header, body []byte) error {
	verifier, err := standardwebhooks.NewWebhookRaw([]byte(secret))
	if strings.HasPrefix(secret, "whsec_") {
		verifier, err = standardwebhooks.NewWebhook(secret)
	}
	if err == nil {
		err = verifier.Verify(body, header)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, standardwebhooks.ErrMessageTooOld), errors.Is(err, standardwebhooks.ErrMessageTooNew):
		return errors.New("webhook-timestamp is more than five minutes from now; check the sender's clock")
	case errors.Is(err, standardwebhooks.ErrNoMatchingSignature):
		return errors.New("webhook-signature does not match; check that the sender has the hook's secret")
	}
	return errors.New("it needs the headers webhook-id, webhook-timestamp in Unix seconds, and webhook-signature")
}

// CheckSecret refuses a secret that could verify nothing.
func CheckSecret(source, secret string) error {
	if _, err := standardwebhooks.NewWebhook(secret); err != nil && source != GitHub && strings.HasPrefix(secret, "whsec_") {
		return errors.New("what follows whsec_ must be base64; copy the whole secret")
	}
	return nil
}
