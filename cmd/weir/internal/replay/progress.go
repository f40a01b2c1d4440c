package replay

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

const (
	barWidth  = 30
	drawAfter = 500 * time.Millisecond
	drawEvery = 100 * time.Millisecond
	eraseLine = "\r\x1b[K"
)

// progress draws a bar on a terminal while a long input is read.
type progress struct {
	terminal    io.Writer // nil if there is none
	read, total int64     // total is zero if an input's size is not known
	next        time.Time
	drawn       bool
}

// newProgress also finds a missing input, before any is read.
func newProgress(inputs []string, stderr io.Writer) (*progress, error) {
	p := &progress{next: time.Now().Add(drawAfter)}
	if isTerminal(stderr) {
		p.terminal = stderr
	}
	sized := true
	for _, name := range inputs {
		if name == "-" {
			sized = false
			continue
		}
		info, err := os.Stat(name)
		if err != nil {
			return nil, err
		}
		p.total += info.Size()
		sized = sized && info.Mode().IsRegular()
	}
	if !sized {
		p.total = 0
	}
	return p, nil
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func (p *progress) advance(n int) {
	p.read += int64(n)
	if p.terminal == nil || time.Now().Before(p.next) {
		return
	}
	p.next, p.drawn = time.Now().Add(drawEvery), true
	read := humanize.Bytes(uint64(p.read))
	if p.total == 0 {
		fmt.Fprintf(p.terminal, "%s%s read", eraseLine, read)
		return
	}
	done := min(p.read, p.total)
	bar := strings.Repeat("=", int(done*barWidth/p.total))
	fmt.Fprintf(p.terminal, "%s[%-*s] %3d%%  %s of %s", eraseLine, barWidth, bar, done*100/p.total, read, humanize.Bytes(uint64(p.total)))
}

func (p *progress) clear() {
	if p.drawn {
		fmt.Fprint(p.terminal, eraseLine)
		p.drawn = false
	}
}

// around returns a writer to w that first takes the bar away, if they share the screen.
func (p *progress) around(w io.Writer) io.Writer {
	if p.terminal == nil || !isTerminal(w) {
		return w
	}
	return &sharedScreen{p, w}
}

type sharedScreen struct {
	progress *progress
	out      io.Writer
}

func (s *sharedScreen) Write(text []byte) (int, error) {
	s.progress.clear()
	return s.out.Write(text)
}
