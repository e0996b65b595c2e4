function add(tag, text, parent = document.body) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function typeOf(schema) {
  if (schema.enum) return schema.enum.join(" or ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `${typeOf(schema.additionalProperties)} by name`;
  return schema.$ref?.split("/").pop() ?? schema.type;
}

const jsonOf = (message) => message.content["application/json"];
const { paths, components } = await (await fetch("openapi.json")).json();
for (const [path, { post }] of Object.entries(paths)) {
  const { schema, example } = jsonOf(post.requestBody);
  add("h2", `POST ${path}`);
  add("p", `${post.summary} It takes ${typeOf(schema)}.`);
  add("pre", `curl ${new URL(`.${path}`, location)} -d '${JSON.stringify(example)}'`);
  for (const [status, reply] of Object.entries(post.responses)) {
    add("p", `${status} gives ${typeOf(jsonOf(reply).schema)}. ${reply.description}`);
    if (jsonOf(reply).example) add("pre", JSON.stringify(jsonOf(reply).example, null, 2));
  }
}
for (const [name, schema] of Object.entries(components.schemas)) {
  add("h3", name);
  const list = add("dl", "");
  for (const [field, own] of Object.entries(schema.properties)) {
    const optional = schema.required.includes(field) ? "" : ", optional";
    add("code", field, add("dt", "", list)).after(`: ${typeOf(own)}${optional}`);
    if (own.description) add("dd", own.description, list);
  }
}
