// Prints tomorrow's range. `schema.d.ts` is generated from a running server: see docs/api.md.
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

const client = createClient<paths>({
  baseUrl: process.env.NEXTCLOSE_URL ?? "http://127.0.0.1:8000",
  headers: process.env.NEXTCLOSE_KEY ? { Authorization: `Bearer ${process.env.NEXTCLOSE_KEY}` } : {},
});
const { data, error } = await client.POST("/v1/forecast", { body: { ticker: process.argv[2], horizon: 1 } });
if (error) throw new Error(`${error.code}: ${error.detail}`);
console.log(`${data.ticker} on ${data.forecast[0].date}: ${data.forecast[0].lo_80} to ${data.forecast[0].hi_80}`);
