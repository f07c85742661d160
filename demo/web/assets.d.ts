/** The bundler copies the file and gives its URL. */
declare module "*.wasm" {
  const url: string;
  export default url;
}
