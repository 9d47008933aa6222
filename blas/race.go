//go:build race

package blas

import (
	"runtime"
	"unsafe"
)

// The race detector cannot see into assembly, so these tell it what is touched.

func reads[T any](x []T)  { runtime.RaceReadRange(data(x), len(x)*int(unsafe.Sizeof(x[0]))) }
func writes[T any](x []T) { runtime.RaceWriteRange(data(x), len(x)*int(unsafe.Sizeof(x[0]))) }

func readsRows[T any](matrix []T, index []int32, dim int) {
	for _, k := range index {
		reads(matrix[int(k)*dim:][:dim])
	}
}

func writesRows[T any](matrix []T, index []int32, dim int) {
	for _, k := range index {
		writes(matrix[int(k)*dim:][:dim])
	}
}
