package main

type sbatchCmd struct{}
