// Checks real replies against the server's own OpenAPI document.
import assert from 'node:assert/strict';
import Ajv from 'ajv/dist/2020.js';

/** Gives `check(method, path, reply)`. A path that the document lacks must have been refused. */
export function conformanceOf(document) {
  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(document, 'api');
  const escape = (step) => encodeURIComponent(step.replaceAll('~', '~0').replaceAll('/', '~1'));
  const templates = Object.keys(document.paths).map((template) => ({
    template,
    pattern: new RegExp(`^${template.replace('{path}', '.+').replace(/\{\w+\}/g, '[^/]+')}(\\?|$)`),
  }));

  function conform(steps, reply, what) {
    const validate = ajv.getSchema(`api#/${steps.map(escape).join('/')}`);
    assert.ok(validate(reply.body), `${what} does not match its schema: ${ajv.errorsText(validate.errors)}`);
  }

  return (method, path, reply) => {
    const what = `the ${reply.status} reply to ${method} ${path}`;
    const type = reply.headers.get('content-type')?.split(';')[0];
    if (reply.status >= 400) {
      assert.equal(type, 'application/problem+json', what);
      return conform(['components', 'schemas', 'Problem'], reply, what);
    }
    const verb = method.toLowerCase();
    const found = templates.find(({ template, pattern }) => pattern.test(path) && document.paths[template][verb]);
    const response = found && document.paths[found.template][verb].responses[reply.status];
    assert.ok(response, `${what} is not documented`);
    if (!type) return;
    assert.ok(response.content?.[type] ?? response.content?.['*/*'], `${what} has the undocumented type ${type}`);
    if (response.content[type]?.schema) {
      conform(
        ['paths', found.template, verb, 'responses', String(reply.status), 'content', type, 'schema'],
        reply,
        what,
      );
    }
  };
}
