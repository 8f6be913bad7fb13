package cli

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

// progress draws a bar on standard error if that is a terminal. Terminal or
// not, it says why a study cannot move.
type progress struct {
	app      *app
	terminal *os.File
	drawn    int
	waiting  string

	// The pace is measured from the first status.
	since time.Time
	from  float64
}

func (a *app) newProgress() *progress {
	p := &progress{app: a}
	if file, ok := a.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
	}
	return p
}

func (p *progress) show(status job.Status) {
	if status.Waiting != p.waiting && status.Waiting != "" {
		p.clear()
		p.app.notef("%s: %s", status.Name, status.Waiting)
	}
	p.waiting = status.Waiting
	if p.terminal == nil {
		return
	}
	if p.since.IsZero() {
		p.since, p.from = time.Now(), status.Progress.Fraction
	}
	line := barLine(status, status.Progress.Fraction-p.from, time.Since(p.since))
	// A line that wraps could not be drawn over.
	if width, _, err := term.GetSize(int(p.terminal.Fd())); err == nil && width > 0 {
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprintf(p.terminal, "\r%-*s", p.drawn, line)
	p.drawn = max(p.drawn, len(line))
}

func (p *progress) clear() {
	if p.drawn > 0 {
		fmt.Fprintf(p.terminal, "\r%*s\r", p.drawn, "")
		p.drawn = 0
	}
}

const barWidth = 24

// barLine describes a study that has gained some fraction of its work in the elapsed time.
func barLine(status job.Status, gained float64, elapsed time.Duration) string {
	fraction := min(max(status.Progress.Fraction, 0), 1)
	line := fmt.Sprintf("[%-*s] %s", barWidth, strings.Repeat("=", int(fraction*barWidth)), progressText(status))
	// Only a sweep moves evenly enough to foretell its end.
	if seconds := elapsed.Seconds() * (1 - fraction) / gained; status.Progress.Total > 1 && gained > 0 && elapsed > time.Second && seconds < 1e9 {
		return fmt.Sprintf("%s, about %s left", line, time.Duration(math.Ceil(seconds))*time.Second)
	}
	return fmt.Sprintf("%s, %s", line, elapsed.Round(time.Second))
}

// progressText gives the share of the work that is done and, for a sweep, its points.
func progressText(status job.Status) string {
	p := status.Progress
	text := fmt.Sprintf("%d%%", int(100*p.Fraction))
	if p.Total == 1 {
		return text
	}
	text += fmt.Sprintf(" (%d of %s", p.Done, render.Count(p.Total, "point"))
	if p.Infeasible > 0 {
		text += fmt.Sprintf(", %d infeasible", p.Infeasible)
	}
	if p.Failed > 0 {
		text += fmt.Sprintf(", %d failed", p.Failed)
	}
	return text + ")"
}
