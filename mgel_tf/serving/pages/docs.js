function add(tag, text, parent = document.body) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function typeOf(schema) {
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `${typeOf(schema.additionalProperties)} by name`;
  return schema.$ref?.split("/").pop() ?? schema.type;
}

const bodyOf = (message) => typeOf(message.content["application/json"].schema);
const { paths, components } = await (await fetch("openapi.json")).json();
for (const [path, { post }] of Object.entries(paths)) {
  add("h2", `POST ${path}`);
  add("p", `${post.summary} It takes ${bodyOf(post.requestBody)}.`);
  for (const [status, reply] of Object.entries(post.responses)) {
    add("p", `${status} gives ${bodyOf(reply)}. ${reply.description}`);
  }
}
for (const [name, schema] of Object.entries(components.schemas)) {
  add("h3", name);
  const table = add("table", "");
  for (const [field, own] of Object.entries(schema.properties)) {
    const row = add("tr", "", table);
    const optional = schema.required.includes(field) ? "" : " (optional)";
    for (const cell of [field + optional, typeOf(own), own.description ?? ""]) add("td", cell, row);
  }
}
