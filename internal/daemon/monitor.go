package daemon

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bip/bip/internal/coordinator"
	"github.com/bip/bip/pkg/job"
)

// monitor returns the routes /healthz and /metrics. They need no credentials, so they show
// counts alone: no name, path or result.
func monitor(c *coordinator.Coordinator) *http.ServeMux {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) { collect(c, metrics) }),
	)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if c.Health() != nil {
			http.Error(w, "unhealthy; the log and `bipctl status` have the cause", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return routes
}

var studiesMetric = prometheus.NewDesc("bip_studies", "Studies, by the state of their newest revision.", []string{"state"}, nil)

func collect(c *coordinator.Coordinator, metrics chan<- prometheus.Metric) {
	stats := c.Stats()
	for _, state := range []job.State{job.Queued, job.Running, job.Paused, job.Done, job.Infeasible, job.Failed, job.Cancelled} {
		metrics <- prometheus.MustNewConstMetric(studiesMetric, prometheus.GaugeValue, float64(stats.Studies[state]), string(state))
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	for _, m := range []struct {
		name  string
		kind  prometheus.ValueType
		value int64
		help  string
	}{
		{"bip_points_left", gauge, int64(stats.PointsLeft), "Points that active studies have yet to answer."},
		{"bip_workers", gauge, int64(stats.Workers), "Connected workers."},
		{"bip_slots", gauge, int64(stats.Slots), "Slots of the connected workers."},
		{"bip_bundles_held", gauge, int64(stats.BundlesHeld), "Bundles of tasks that workers hold."},
		{"bip_store_bytes", gauge, c.Store.Size(), "Size of the store."},
		{"bip_results_total", counter, stats.Results, "Results recorded."},
		{"bip_duplicate_results_total", counter, stats.Duplicates, "Results that came again and were dropped."},
		{"bip_commits_total", counter, stats.Commits, "Commits to the store."},
		{"bip_failed_commits_total", counter, stats.FailedCommits, "Commits that failed."},
		{"bip_lost_workers_total", counter, stats.LostWorkers, "Workers that fell silent."},
		{"bip_lost_offers_total", counter, stats.LostOffers, "Offers that had to be made again."},
		{"bip_sent_bytes_total", counter, stats.BytesSent, "Bytes of problems and other inputs that workers have fetched."},
	} {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(m.name, m.help, nil, nil), m.kind, float64(m.value))
	}
}
