// Package firefox runs the JavaScript cases of e2e/browser in Firefox, under the build tag "all".
package firefox
