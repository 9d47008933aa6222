//go:build !race && amd64 && !noasm

package vector

func reads[T any]([]T)                    {}
func writes[T any]([]T)                   {}
func readsRows[T any]([]T, []int32, int)  {}
func writesRows[T any]([]T, []int32, int) {}
