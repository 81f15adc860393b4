// Ways to read an answer. Each line of input names one, and has the text of an answer for it.
const { execFileSync } = require("node:child_process");
const { createInterface } = require("node:readline");

const library = (name) =>
  require(`${process.env.ASSAY_HTTP_PEERS}/everything/node_modules/${name}`);

function zodSchema(z) {
  const folder = z.lazy(() => z.object({ id: z.string().uuid(), children: z.array(folder) }));
  return z.object({
    state: z.enum(["failed", "open"]),
    size: z.number().int().min(3),
    folder,
    link: z.union([z.null(), z.string().url()]).optional(),
    next: z.string().nullable(),
    error: z.string().optional(),
  });
}

const readers = {
  nested: (data) => data.owner.profile.name.split(" ")[0] + data.price.toFixed(2),
  list_for_object: (data) => data.map((row) => `${row.title.trim()}`),
  object_for_list: (data) => data.data.owner.toUpperCase(),
  iterated(data) {
    for (const row of data.rows) row.size * 2;
  },
  insists_on_list(data) {
    if (!Array.isArray(data)) throw new Error("not a list");
    return data[0].label.trim();
  },
  compared(data) {
    if (data.status !== "FOUND" || data.kind === "error") throw new Error("no");
  },
  compared_with_variable(data) {
    const wanted = "blue";
    return data.teams.find((team) => team.color === wanted).size * 2;
  },
  looked_up(data) {
    const kinds = new Set(["failed", "text"]);
    if (!kinds.has(data.kind) || !["a", "b"].includes(data.mode)) throw new Error("no");
  },
  async polled(data) {
    const state = data.state;
    await new Promise((resolve) => setTimeout(resolve, 3_600_000));
    if (state !== "ready") throw new Error("no");
  },
  member(data) {
    const { me } = data;
    if (!data.owners.includes(me)) throw new Error("no");
  },
  read_further: (data) => data.offset.left * 2,
  paging(data) {
    if (data.error || data.nextPageToken || data.next_cursor) throw new Error("no");
    return data.errors.length;
  },
  tree: function walk(node) {
    return (node.children ?? []).map(walk);
  },
  map: (data) => Object.values(data.pages).map((page) => page.title.trim()),
  date: (data) => new Date(data.seen).toISOString(),
  passed_on: (data) => JSON.stringify(data),
  program: () => JSON.parse(execFileSync("echo", ["{}"])).devices.map((it) => it.udid.trim()),
  validated_3: (data) => zodSchema(library("zod/v3")).parse(data),
  validated_4: (data) => zodSchema(library("zod/v4")).parse(data),
  validated_list_3: (data) => library("zod/v3").string().array().parse(data),
  validated_list_4: (data) => library("zod/v4").string().array().parse(data),
  validated_by_json_schema(data) {
    const schema = {
      type: "object",
      properties: { tags: { type: "array", items: { const: "a" } } },
    };
    if (!new (library("ajv"))().compile(schema)(data)) throw new Error("invalid");
  },
  generated_client: (data) =>
    require("./generated.cjs").ObjectSerializer.deserialize(data, "Array<Pet>"),
  signals() {
    new Function("return 'evaluated'");
    new RegExp("pat+ern");
    try {
      throw new Error("caught " + (process.env.SERVICE_URL ?? "here"));
    } catch {
      return;
    }
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const [name, text] = JSON.parse(line);
  try {
    await readers[name](await new Response(text).json());
    console.log("done");
  } catch (error) {
    console.log(JSON.stringify(error.stack));
  }
});
setImmediate(() => console.log(Object.keys(readers).join(" ")));
