package main

type denoiseCmd struct{}
