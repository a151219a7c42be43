// The florist's handler. Its job type has the same name as the bakery's, and they share nothing.

import { handler, text } from "jobcell";

export default handler(text, (flower: string): string => `a bunch of ${flower} costs 900 cents`);
