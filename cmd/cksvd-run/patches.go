package main

type patchesCmd struct{}
