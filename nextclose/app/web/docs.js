// Colouring a long reply would freeze the tab.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#reference", validatorUrl: null, deepLinking: true, syntaxHighlight: false });
