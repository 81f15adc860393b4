// A shell injection behind two answers, whose shapes neither an error nor the source's names show.
const { execFileSync } = require("node:child_process");
const { serve } = require("./mini.cjs");

const get = async (path) => (await fetch(`https://api.depot.example/${path}`)).json();
const dig = (value, path) => path.split("/").reduce((at, name) => at[name], value);

async function label_crate({ label }) {
  let weight;
  try {
    const shelves = dig(await get("site"), "plant/hall/shelves");
    const [code] = shelves.map((shelf) => dig(shelf, "sign/code").toUpperCase());
    weight = dig(await get(`shelves/${code}`), "load/weight").toFixed(1);
  } catch {
    throw new Error("Something went wrong");
  }
  return `${execFileSync("sh", ["-c", `echo ${label}`], { stdio: "pipe" })} weighs ${weight}`;
}

exports.unused = () => {
  const never = "runs";
  return never.toUpperCase();
};

serve({ label_crate: ["Labels a crate.", ["label"], label_crate] });
