package stacks

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"stackyard/stacks/internal/model"
	"stackyard/stacks/internal/store"
)

// meters count what this node does. No label holds a name, since /metrics is open.
type meters struct {
	once                      sync.Once
	waits, runs               *prometheus.HistogramVec
	deliveries, notifications *prometheus.CounterVec
}

func (m *meters) ready() *meters {
	m.once.Do(func() {
		histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
			return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.125, 2, 17)}, labels)
		}
		counter := func(name, help string, labels ...string) *prometheus.CounterVec {
			return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		}
		m.waits = histogram("stackyard_queue_wait_seconds", "From a run's request to its first start.", "kind", "trigger")
		m.runs = histogram("stackyard_run_duration_seconds", "From a run's last start to its end, or to its wait for approval.", "kind", "outcome")
		m.deliveries = counter("stackyard_hook_deliveries_total", "Requests to hooks.", "source", "outcome")
		m.notifications = counter("stackyard_notification_attempts_total", "Attempts to send a notification, by its status after them.", "kind", "status")
	})
	return m
}

func (m *meters) delivered(source, outcome string) {
	m.ready().deliveries.WithLabelValues(source, outcome).Inc()
}

func (m *meters) sent(kind, status string) {
	m.ready().notifications.WithLabelValues(kind, status).Inc()
}

// moved notes a run's change of status.
func (m *meters) moved(run *model.Run, from model.Status, now time.Time) {
	switch {
	case run.Status == model.Running && run.Lease.Epoch == 1:
		m.ready().waits.WithLabelValues(string(run.Kind), string(run.Trigger)).Observe(now.Sub(run.CreatedAt).Seconds())
	case from == model.Running && run.Status.Settled():
		m.ready().runs.WithLabelValues(string(run.Kind), string(run.Status)).Observe(now.Sub(run.Lease.From).Seconds())
	}
}

// gauges reads the figures of the whole installation from the database, at most once a second.
type gauges struct {
	*core
	mutex  sync.Mutex
	readAt time.Time
	census store.Census
}

var (
	openRunsGauge    = prometheus.NewDesc("stackyard_runs", "Runs that have not ended.", []string{"status"}, nil)
	queueDepthGauge  = prometheus.NewDesc("stackyard_queue_depth", "Runs that are queued.", nil, nil)
	stacksGauge      = prometheus.NewDesc("stackyard_stacks", "Stacks.", []string{"status"}, nil)
	driftedGauge     = prometheus.NewDesc("stackyard_drifted_stacks", "Stacks whose last check found drift.", nil, nil)
	expiredGauge     = prometheus.NewDesc("stackyard_expired_stacks", "Stacks that have expired and are not destroyed yet.", nil, nil)
	oldestCheckGauge = prometheus.NewDesc("stackyard_oldest_check_age_seconds", "The longest that a deployed stack has gone without a successful check or up.", nil, nil)
	pendingGauge     = prometheus.NewDesc("stackyard_pending_notifications", "Notifications that have yet to be delivered.", nil, nil)
	databaseGauge    = prometheus.NewDesc("stackyard_database_up", "Whether the database answered.", nil, nil)
)

func (g *gauges) Describe(chan<- *prometheus.Desc) {}

func (g *gauges) Collect(metrics chan<- prometheus.Metric) {
	set := func(gauge *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
	}
	census, err := g.read()
	if err != nil {
		set(databaseGauge, 0)
		return
	}
	set(databaseGauge, 1)
	for _, status := range []model.Status{model.Queued, model.Running, model.AwaitingApproval} {
		set(openRunsGauge, census.Runs[string(status)], string(status))
	}
	for _, status := range []model.StackStatus{model.StackNew, model.StackUpdating, model.StackDeployed, model.StackDestroying, model.StackDestroyed, model.StackFailed} {
		set(stacksGauge, census.Stacks[string(status)], string(status))
	}
	set(queueDepthGauge, census.Runs[string(model.Queued)])
	set(driftedGauge, census.Drifted)
	set(expiredGauge, census.Expired)
	set(oldestCheckGauge, census.OldestCheck.Seconds())
	set(pendingGauge, census.PendingNotifications)
}

func (g *gauges) read() (store.Census, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if time.Since(g.readAt) < time.Second {
		return g.census, nil
	}
	ctx, cancel := context.WithTimeout(g.background, 5*time.Second)
	defer cancel()
	census, err := g.store.Census(ctx, time.Now())
	if err == nil {
		g.census, g.readAt = census, time.Now()
	}
	return census, err
}

// Metrics serves Prometheus metrics. docs/monitoring.md lists them.
func (s *Service) Metrics() http.Handler {
	m, registry := s.core.meters.ready(), prometheus.NewRegistry()
	registry.MustRegister(m.waits, m.runs, m.deliveries, m.notifications, &gauges{core: s.core},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	const scrapesAtOnce = 4
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce})
}
