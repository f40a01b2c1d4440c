package slab_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"weir/engine/slab"
)

func TestNamesAgreeWithAMap(t *testing.T) {
	for _, distinct := range []int{5, 50, 5000} {
		var names slab.Names
		model, rng := map[string]uint32{}, rand.New(rand.NewPCG(1, 2))
		for range 100_000 {
			name := strings.TrimPrefix(strconv.Itoa(rng.IntN(distinct)), "0") // one is empty
			want, there := model[name]
			got, found := names.Find(name)
			fromBytes, _ := names.FindBytes([]byte(name))
			if got != want || found != there || fromBytes != want || names.Len() != len(model) || there && names.Name(got) != name {
				t.Fatalf("%q is %d, %v among %d; want %d, %v among %d", name, got, found, names.Len(), want, there, len(model))
			}
			switch {
			case !there:
				if model[name] = names.Add(name); model[name] >= uint32(distinct) {
					t.Fatalf("number %d is not dense", model[name])
				}
			case rng.IntN(3) == 0:
				names.Remove(got)
				delete(model, name)
			}
		}
	}
}
