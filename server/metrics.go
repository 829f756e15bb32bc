package server

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// metrics has a Prometheus registry of its own, so that it adds nothing to the embedding program's.
type metrics struct {
	registry      *prometheus.Registry
	requests      *prometheus.CounterVec
	durations     *prometheus.HistogramVec
	streams       prometheus.Gauge
	failedSignIns prometheus.Counter
	notifications *prometheus.CounterVec
}

func newMetrics() *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "supermux_http_requests_total", Help: "HTTP requests that have ended.",
		}, []string{"route", "status"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "supermux_http_request_duration_seconds", Help: "How long HTTP requests took.",
		}, []string{"route"}),
		streams:       prometheus.NewGauge(prometheus.GaugeOpts{Name: "supermux_event_streams", Help: "Open event streams."}),
		failedSignIns: prometheus.NewCounter(prometheus.CounterOpts{Name: "supermux_failed_sign_ins_total", Help: "Wrong tokens and codes."}),
		notifications: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "supermux_notifications_total", Help: "Notifications that were sent, retried, failed or dropped.",
		}, []string{"channel", "result"}),
	}
	m.registry.MustRegister(m.requests, m.durations, m.streams, m.failedSignIns, m.notifications,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) observe(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.durations.WithLabelValues(route).Observe(took.Seconds())
}

func (s *Server) getMetrics(c *call) error {
	sessions, err := c.hub.Sessions(c.ctx)
	if err != nil {
		return err
	}
	all := prometheus.Gatherers{s.metrics.registry, sessionMetrics(sessions)}
	promhttp.HandlerFor(all, promhttp.HandlerOpts{}).ServeHTTP(c.w, c.r)
	return nil
}

// sessionMetrics are all gauges, because a total falls when a session is removed.
func sessionMetrics(sessions []api.Session) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		g := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
		registry.MustRegister(g)
		return g
	}
	states := gauge("supermux_sessions", "Sessions in each state.", "state")
	pending := gauge("supermux_pending_requests", "Requests that wait for an answer.").WithLabelValues()
	queued := gauge("supermux_queued_messages", "Messages that wait for their turn.").WithLabelValues()
	tokens := gauge("supermux_session_tokens", "Tokens that the stored sessions have used.", "agent")
	cost := gauge("supermux_session_cost_usd", "What the stored sessions have cost, where the agent says.", "agent")
	for _, state := range []event.State{event.Starting, event.Idle, event.Running, event.Waiting, event.Closed, event.Failed} {
		states.WithLabelValues(string(state))
	}
	for _, s := range sessions {
		states.WithLabelValues(string(s.State)).Inc()
		pending.Add(float64(s.Pending))
		queued.Add(float64(s.Queued))
		tokens.WithLabelValues(s.Agent).Add(float64(s.Usage.Tokens()))
		cost.WithLabelValues(s.Agent).Add(s.Usage.CostUSD)
	}
	return registry
}
