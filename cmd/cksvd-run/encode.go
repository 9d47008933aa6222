package main

type encodeCmd struct{}
