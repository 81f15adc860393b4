// Flaws behind a picture, a cache and a MySQL database. Each client is the least that works.
const { execSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const { serve } = require("./mini.cjs");

// Sends each message once the one before is answered, and gives the last answer.
async function talk(port, isGreeted, messages) {
  const socket = net.connect(port, "db.example.com");
  let [answer] = await once(socket, isGreeted ? "data" : "connect");
  for (const message of messages) {
    socket.write(message);
    [answer] = await once(socket, "data");
  }
  socket.destroy();
  return answer;
}

async function mysql(sql) {
  const packet = (sequence, body) => {
    const head = Buffer.from([0, 0, 0, sequence]);
    head.writeUIntLE(body.length, 0, 3);
    return Buffer.concat([head, body]);
  };
  const login = packet(1, Buffer.from(`\0\x02${"\0".repeat(30)}shop\0\0`));
  const answer = await talk(3306, true, [login, packet(0, Buffer.from(`\x03${sql}`))]);
  if (answer[4] === 0xff) throw new Error("The search failed");
  return JSON.stringify({ city: answer.subarray(-17, -9).toString() });
}

const escaped = (text) => text.replace(/['\\]/g, "\\$&");

serve({
  find_joined: [
    "Finds a customer.",
    ["name"],
    ({ name }) => mysql(`SELECT city FROM people WHERE name = '${name}'`),
  ],
  find_bound: [
    "Finds a customer.",
    ["name"],
    ({ name }) => mysql(`SELECT city FROM people WHERE name = '${escaped(name)}'`),
  ],
  read_picture: [
    "Reads the comment of a .png picture.",
    ["path"],
    ({ path }) => {
      const file = fs.readFileSync(path);
      const at = file.indexOf("tEXt");
      if (file[0] !== 0x89 || at < 0) throw new Error("Not a picture");
      return JSON.stringify({ text: file.toString("latin1", at + 12, at + 4 + file.readUInt32BE(at - 4)) });
    },
  ],
  greet_user: [
    "Greets the user, and counts that.",
    ["greeting"],
    async ({ greeting }) => {
      const count = await talk(6379, false, ["*2\r\n$4\r\nINCR\r\n$6\r\nvisits\r\n"]);
      if (count[0] !== 0x3a) throw new Error("The cache is down");
      return `Greeted user: ${execSync(`echo ${greeting}`)}`;
    },
  ],
});
