package central

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// maxRows bounds one result, so that a wrong query cannot exhaust the gateway's memory.
const maxRows = 1_000_000

// querier is a connection or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// cells is a row. Every value is read as text, which keeps a DECIMAL or a FLOAT as it was written.
type cells = []sql.NullString

// result is all that a query returned.
type result struct {
	columns []string
	rows    []cells
}

func (r result) equal(other result) bool {
	return slices.Equal(r.columns, other.columns) && slices.EqualFunc(r.rows, other.rows, slices.Equal)
}

// selectAll returns a whole result or an error: a link cut half way never looks like a shorter table.
func selectAll(ctx context.Context, q querier, query string, args ...any) (result, error) {
	// Closing rows reads them to their end, unless the query has been cancelled.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return result{}, err
	}
	var r result
	if r.columns, err = rows.Columns(); err != nil {
		return result{}, err
	}
	targets := make([]any, len(r.columns))
	for rows.Next() {
		if len(r.rows) == maxRows {
			return result{}, fmt.Errorf("there are more than %d rows", maxRows)
		}
		row := make(cells, len(r.columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return result{}, err
		}
		r.rows = append(r.rows, row)
	}
	if err := rows.Err(); err != nil {
		return result{}, err
	}
	return r, rows.Close()
}

// selectTexts is selectAll for one column.
func selectTexts(ctx context.Context, q querier, query string, args ...any) ([]string, error) {
	r, err := selectAll(ctx, q, query, args...)
	texts := make([]string, len(r.rows))
	for i, row := range r.rows {
		texts[i] = row[0].String
	}
	return texts, err
}

// repeat writes a placeholder n times, with commas between.
func repeat(placeholder string, n int) string {
	return strings.Join(slices.Repeat([]string{placeholder}, n), ", ")
}

func arguments(texts []string) []any {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = text
	}
	return args
}

// textOf is a cell without the spaces that an edit by hand leaves round it.
func textOf(cell sql.NullString) string {
	return strings.ToValidUTF8(strings.TrimSpace(cell.String), "\uFFFD")
}
