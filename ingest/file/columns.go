package file

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"weir/engine/expr"
)

// column is one of a table's columns, with what the rules make of it.
type column struct {
	title string
	// paths are the fields that it fills: the rules' spellings of its title, or else the title itself.
	paths                []expr.Path
	named, isKey, isTime bool
}

// columns pairs titles with the rules' fields: exactly if it can, and else regardless of case, spaces and dashes.
func (r *Reader) columns(titles []string) ([]column, error) {
	columns := make([]column, len(titles))
	exact, folded := map[string][]int{}, map[string][]int{}
	for i, title := range titles {
		columns[i].title = title
		exact[title], folded[fold(title)] = append(exact[title], i), append(folded[fold(title)], i)
	}
	for _, p := range r.options.Programs {
		for slot, path := range p.Fields {
			found := exact[flat(path)]
			if len(found) == 0 {
				found = folded[fold(flat(path))]
			}
			if len(found) > 1 {
				return nil, fmt.Errorf("columns %d and %d could both be the field %s; rename one", found[0]+1, found[1]+1, path)
			}
			for _, i := range found {
				columns[i].fill(path, slices.Contains(p.Key, slot), slot == p.Time)
			}
		}
	}
	for i, c := range columns {
		if !c.named && c.title != "" {
			columns[i].paths = []expr.Path{expr.Field(c.title)}
		}
	}
	return columns, nil
}

func (c *column) fill(path expr.Path, isKey, isTime bool) {
	c.named, c.isKey, c.isTime = true, c.isKey || isKey, c.isTime || isTime
	if !slices.ContainsFunc(c.paths, func(known expr.Path) bool { return slices.Equal(known, path) }) {
		c.paths = append(c.paths, path)
	}
}

// flat is the title of a path's column in a table that was made from JSON.
func flat(path expr.Path) string {
	names := make([]string, len(path))
	for i, segment := range path {
		names[i] = segment.Name
	}
	return strings.Join(names, ".")
}

func fold(title string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' || r == '#' || r == '\uFEFF' {
			return -1
		}
		return unicode.ToLower(r)
	}, title)
}
