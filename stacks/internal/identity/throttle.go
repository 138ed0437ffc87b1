package identity

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"
)

// The limits on bad credentials from one address.
const (
	freeFailures = 10
	window       = time.Minute
	delay        = time.Second
	maxWaiting   = 4
	// maxRemembered bounds each of the throttle's tables.
	maxRemembered = 10_000
)

// Throttle slows down an address that keeps sending bad credentials. Many people can share one
// address behind a proxy, so it never locks anyone out, and credentials that have worked do not wait.
type Throttle struct {
	mutex     sync.Mutex
	addresses map[string]*record
	good      map[string]bool
}

type record struct {
	failures, waiting int
	last              time.Time
}

// network is the address without its port. An IPv6 client has a whole /64 to choose from.
func network(address string) string {
	host, _, _ := net.SplitHostPort(address)
	if ip, err := netip.ParseAddr(host); err == nil && ip.Unmap().Is6() {
		return netip.PrefixFrom(ip, 64).Masked().String()
	}
	return host
}

// Admit waits if the address has failed too often. It returns false if too many of its attempts wait already.
func (t *Throttle) Admit(ctx context.Context, address, credentialHash string) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	r := t.addresses[network(address)]
	if t.good[credentialHash] || r == nil || r.failures < freeFailures || time.Since(r.last) > window {
		return true
	}
	if r.waiting >= maxWaiting {
		return false
	}
	r.waiting++
	t.mutex.Unlock()
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	t.mutex.Lock()
	r.waiting--
	return ctx.Err() == nil
}

// Note records how an attempt ended.
func (t *Throttle) Note(address, credentialHash string, valid bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.good == nil || len(t.good) >= maxRemembered {
		t.good = map[string]bool{}
	}
	if t.addresses == nil || len(t.addresses) >= maxRemembered {
		t.addresses = map[string]*record{}
	}
	if valid {
		t.good[credentialHash] = true
		return
	}
	delete(t.good, credentialHash)
	r := t.addresses[network(address)]
	if r == nil || time.Since(r.last) > window {
		r = &record{}
		t.addresses[network(address)] = r
	}
	r.failures, r.last = r.failures+1, time.Now()
}
