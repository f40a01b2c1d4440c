package ingest

import (
	"log/slog"
	"slices"

	"weir/engine/report"
)

// LogChange logs how an input's status differs from the last. Calling it on every failure is safe:
// a lasting fault is logged once.
func LogChange(log *slog.Logger, was, now Status) {
	for _, problem := range now.Problems {
		known := func(p report.Problem) bool { return p.Code == problem.Code }
		if !slices.ContainsFunc(was.Problems, known) {
			log.Warn(problem.Message, "input", now.Name, "address", now.Address, "remedy", problem.Remedy)
		}
	}
	if now.Up && !was.Up && len(now.Problems) == 0 {
		log.Info("input is up", "input", now.Name, "address", now.Address)
	}
}
