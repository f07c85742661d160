// Package apps tests Flyball in fresh Next.js, Nuxt and SvelteKit apps, on the server and in the browser.
// Its tests need the build tag "all".
package apps
