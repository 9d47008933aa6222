// Package denoise removes noise from signals, images and volumes, and fills their holes.
//
// The first estimate is Elad and Aharon's: learn a dictionary from the noisy
// image, code overlapping patches until their residuals are as small as the
// noise, and average. Wiener filters over groups of similar patches then refine it.
//
// A [Plan] does that to a [Volume] of any size, a tile at a time.
//
// Inside the package a tile is a list of planes in which the noise has σ = 1, and a patch is its planes' windows
// one after another. Noise that is correlated, or that varies, is made white and even patch by patch.
package denoise
