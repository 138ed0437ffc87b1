package e2e

import (
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"stackyard/web/internal/markup"
)

// client is a browser that runs no scripts.
type client struct {
	n    *node
	http *http.Client
}

// page is where a request ended up.
type page struct {
	t      *testing.T
	status int
	path   string
	header http.Header
	root   *html.Node
}

func (n *node) client() client {
	jar, err := cookiejar.New(nil)
	must(n.t, err)
	return client{n, &http.Client{Jar: jar}}
}

func (n *node) signedIn(token string) client {
	n.t.Helper()
	c := n.client()
	c.post("/sign-in", url.Values{"token": {token}}).expect(http.StatusOK, "/")
	return c
}

// send takes more headers as names and values in turn.
func (c client) send(method, path string, fields url.Values, headers ...string) page {
	t := c.n.t
	t.Helper()
	request, err := http.NewRequest(method, c.n.url+path, strings.NewReader(fields.Encode()))
	must(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.http.Do(request)
	must(t, err)
	defer response.Body.Close()
	root, err := html.Parse(response.Body)
	must(t, err)
	_, _ = io.Copy(io.Discard, response.Body)
	return page{t, response.StatusCode, response.Request.URL.RequestURI(), response.Header, root}
}

func (c client) get(path string) page {
	c.n.t.Helper()
	return c.send(http.MethodGet, path, nil)
}

func (c client) post(path string, fields url.Values) page {
	c.n.t.Helper()
	return c.send(http.MethodPost, path, fields)
}

// submit posts a page's form with some fields changed.
func (c client) submit(p page, changes url.Values) page {
	c.n.t.Helper()
	fields := p.fields()
	maps.Copy(fields, changes)
	return c.post(p.path, fields)
}

func (p page) fields() url.Values { return markup.Fields(markup.ByID(p.root, "main")) }

func (p page) text() string { return markup.Text(p.root) }

// expect checks the status, the start of the path, and that the page says each of the phrases.
func (p page) expect(status int, path string, phrases ...string) page {
	p.t.Helper()
	said := strings.Join(strings.Fields(p.text()), " ")
	if p.status != status || !strings.HasPrefix(p.path, path) {
		p.t.Fatalf("got %d at %s, want %d at %s: %s", p.status, p.path, status, path, said)
	}
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			p.t.Errorf("%s does not say %q: %s", p.path, phrase, said)
		}
	}
	return p
}

// script returns one of the commands that a stack's form shows.
func (p page) script(id string) string {
	for node := range markup.ByID(p.root, id).Descendants() {
		if text, ok := markup.Attribute(node, "data-copy"); ok {
			return text
		}
	}
	p.t.Fatalf("%s has no command", id)
	return ""
}
