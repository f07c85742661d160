// Package others runs the JavaScript cases of e2e/browser in Firefox and WebKitGTK, under the build tag "all".
package others
