package webui

import (
	"cmp"
	"encoding/csv"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"weir/engine/expr"
)

// formulaStart finds each place where a spreadsheet could begin a formula: at the start of a cell,
// or after a character that one set up for another locale takes for the end of a cell.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[=+\-@＝＋－＠])`)

// spreadsheetText puts an apostrophe before whatever would be run as a formula.
func spreadsheetText(text string) string { return formulaStart.ReplaceAllString(text, "$1'$2") }

func (s *Server) getHistoryCSV(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	only := q.text("key")
	view, err := s.rule(r.PathValue("id"))
	if err := cmp.Or(q.done(), err); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": view.ID + ".csv"}))
	out := csv.NewWriter(w)
	defer out.Flush()
	// Writing fails only when the client has gone, and then there is nobody to tell.
	_ = out.Write([]string{"key", "start", "end", "value", "count"})
	for _, key := range s.keptKeys(view.Program, only) {
		cell := spreadsheetText(key)
		for _, sample := range s.deps.History.Samples(view.Program, key) {
			value := string(expr.AppendJSONNumber(nil, sample.Value))
			_ = out.Write([]string{cell, rfc3339(sample.Start), rfc3339(sample.End), value, strconv.FormatInt(sample.Count, 10)})
		}
	}
	return nil
}

func rfc3339(t int64) string { return time.Unix(0, t).UTC().Format(time.RFC3339Nano) }
