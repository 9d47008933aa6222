package main

type phaseCmd struct{}
