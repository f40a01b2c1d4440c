// Package expr owns the values that readings carry and the small language that rules compute with.
//
// Source is parsed into a tree and compiled into closures, which read fields by slot from an Env.
// Logic is three-valued, as in SQL: whatever depends on a missing value is itself missing.
// A compiled expression is immutable, and safe for concurrent use with separate Envs.
package expr
