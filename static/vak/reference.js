SwaggerUIBundle({
  url: "/v1/schema",
  dom_id: "#reference",
  defaultModelsExpandDepth: -1,
  docExpansion: "none",
  filter: true,
  // By default it would ask an outside service to check the schema.
  validatorUrl: null,
});
