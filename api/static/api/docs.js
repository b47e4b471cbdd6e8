const docs = document.getElementById("docs");

SwaggerUIBundle({
  domNode: docs,
  url: docs.dataset.schema,
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  validatorUrl: null, // The default sends the schema's address to swagger.io.
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = docs.dataset.csrfToken;
    return request;
  },
});
