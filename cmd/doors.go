package cmd

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"stackyard/api"
	"stackyard/config"
	"stackyard/stacks"
	"stackyard/web"
)

// lingerLimit bounds how long net/http goes on taking an unread body after the answer.
const lingerLimit = 5 * time.Second

// doors sends what is for programs to the API, and all else to the web app.
func doors(service *stacks.Service, log *slog.Logger, settings config.Settings) http.Handler {
	routes, forPrograms := http.NewServeMux(), api.Handler(service, log, version)
	for _, pattern := range []string{"/api/", "/healthz", "/readyz", "/metrics", "/hooks/"} {
		routes.Handle(pattern, forPrograms)
	}
	routes.Handle("/", web.Handler(service, log, settings.PublicURL))
	return closeIfUnread(routes)
}

// closeIfUnread ends the connection of a request that is answered before its body was read. To keep a connection,
// net/http holds the answer back until the rest of the body has come, which a stalled sender never sends.
func closeIfUnread(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Connection", "close")
		body, request := &watchedBody{ReadCloser: r.Body, answer: w.Header()}, *r
		request.Body = body
		next.ServeHTTP(w, &request)
		if !body.ended {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(lingerLimit)) // the connection may be gone
		}
	})
}

// watchedBody lets the connection stay once it has been read to its end.
type watchedBody struct {
	io.ReadCloser
	answer http.Header
	ended  bool
}

func (b *watchedBody) Read(into []byte) (int, error) {
	count, err := b.ReadCloser.Read(into)
	if errors.Is(err, io.EOF) {
		b.ended = true
		b.answer.Del("Connection")
	}
	return count, err
}
