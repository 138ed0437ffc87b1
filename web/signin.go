// Package web is the door for browsers. It signs people in with OpenID Connect and hands them a session's token.
package web

import (
	"bytes"
	_ "embed" // the page
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"strings"

	"stackyard/config/typed"
	"stackyard/stacks"
)

const ticketCookie = "stackyard_sign_in"

//go:embed signin.html
var pageSource string

var page = template.Must(template.New("sign-in").Parse(pageSource))

type view struct {
	URL     string
	Session stacks.Token
	Problem string
}

type door struct {
	access    stacks.Access
	log       *slog.Logger
	publicURL string
}

// Handler serves /auth/login and /auth/callback.
func Handler(service *stacks.Service, log *slog.Logger, publicURL string) http.Handler {
	d := door{service.Access, log, publicURL}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /auth/login", d.login)
	routes.HandleFunc("GET /auth/callback", d.callback)
	return routes
}

// setTicket is Lax, because the browser must bring it when the issuer sends it back.
func (d door) setTicket(w http.ResponseWriter, ticket string, seconds int) {
	w.Header().Set("Cache-Control", "no-store")
	http.SetCookie(w, &http.Cookie{
		Name: ticketCookie, Value: ticket, MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(d.publicURL, "https://"),
	})
}

func (d door) login(w http.ResponseWriter, r *http.Request) {
	address, ticket, err := d.access.BeginSignIn(r.Context())
	if err != nil {
		d.show(w, stacks.Token{}, err)
		return
	}
	d.setTicket(w, ticket, int(stacks.SignInTimeout.Seconds()))
	http.Redirect(w, r, address, http.StatusFound)
}

func (d door) callback(w http.ResponseWriter, r *http.Request) {
	var ticket string
	if cookie, err := r.Cookie(ticketCookie); err == nil {
		ticket = cookie.Value
	}
	d.setTicket(w, "", -1)
	if refusal := r.FormValue("error"); refusal != "" {
		d.show(w, stacks.Token{}, &stacks.Error{Code: stacks.CodeUnauthorized, Message: "the issuer did not sign you in, and said " + typed.Quote(refusal)})
		return
	}
	session, err := d.access.FinishSignIn(r.Context(), ticket, r.FormValue("state"), r.FormValue("code"))
	d.show(w, session, err)
}

func (d door) show(w http.ResponseWriter, session stacks.Token, err error) {
	shown, status := view{URL: d.publicURL, Session: session}, http.StatusOK
	if refusal, ok := errors.AsType[*stacks.Error](err); ok {
		shown.Problem, status = refusal.Message, refusal.Code.HTTPStatus()
	} else if err != nil {
		d.log.Error("a sign-in failed", "error", err)
		shown.Problem, status = "the service or its issuer failed; the service's log has the cause", http.StatusInternalServerError
	}
	var body bytes.Buffer
	if err := page.Execute(&body, shown); err != nil {
		d.log.Error("cannot render the sign-in page", "error", err)
		status = http.StatusInternalServerError
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // the browser has gone
}
