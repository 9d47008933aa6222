//go:build !race

package blas

func reads[T any]([]T)                    {}
func writes[T any]([]T)                   {}
func readsRows[T any]([]T, []int32, int)  {}
func writesRows[T any]([]T, []int32, int) {}
