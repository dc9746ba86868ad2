// Every page, and where the frame offers it.

/** @import { Page, Session } from "./types.js" */
/** @import { IconName } from "./ui/icons.js" */
import { authorizedPage, connectionPage } from "./account/connections.js";
import { approvalsPage } from "./account/inbox.js";
import { accountPage } from "./account/page.js";
import { auditPage } from "./admin/audit.js";
import { changesPage } from "./admin/changes.js";
import { keysPage, peoplePage } from "./admin/people.js";
import { policiesPage } from "./admin/policies.js";
import { scriptsPage } from "./admin/scripts.js";
import { skillsPage } from "./admin/skills.js";
import { chatPage } from "./chat/page.js";
import { collectionsPage } from "./documents/collections/page.js";
import { documentsPage } from "./documents/page.js";
import { statusPage } from "./status/page.js";
import { connectPage } from "./tools/connect.js";
import { toolsPage } from "./tools/page.js";
import { sourcesPage } from "./tools/sources.js";
import { usagePage } from "./usage/page.js";

/** @typedef {{ name: string, title: string, make: (session: Session) => Page, forAdmins?: boolean }} Route */

/** @type {Route} */
export const CHAT = { name: "chat", title: "Chat", make: chatPage };

/** @type {{ title: string, picture: IconName, routes: [Route, ...Route[]] }[]} */
export const SECTIONS = [
  { title: "Chat", picture: "chat", routes: [CHAT] },
  {
    title: "Documents",
    picture: "document",
    routes: [
      { name: "documents", title: "Library", make: documentsPage },
      { name: "collections", title: "Collections", make: collectionsPage },
    ],
  },
  {
    title: "Tools",
    picture: "tools",
    routes: [
      { name: "tools", title: "Catalogue", make: toolsPage },
      { name: "sources", title: "APIs and servers", make: sourcesPage, forAdmins: true },
      { name: "changes", title: "Changed tools", make: changesPage, forAdmins: true },
      { name: "skills", title: "Skills and agents", make: skillsPage, forAdmins: true },
      { name: "scripts", title: "Scripts", make: scriptsPage, forAdmins: true },
      { name: "connect", title: "Connect a client", make: connectPage },
    ],
  },
  {
    title: "Approvals",
    picture: "inbox",
    routes: [{ name: "approvals", title: "Approvals", make: approvalsPage }],
  },
  {
    title: "Admin",
    picture: "sliders",
    routes: [
      { name: "status", title: "Status", make: statusPage, forAdmins: true },
      { name: "people", title: "People", make: peoplePage, forAdmins: true },
      { name: "keys", title: "Keys", make: keysPage, forAdmins: true },
      { name: "policies", title: "Policies", make: policiesPage, forAdmins: true },
      { name: "usage", title: "Usage", make: usagePage, forAdmins: true },
      { name: "audit", title: "Audit trail", make: auditPage, forAdmins: true },
    ],
  },
];

/** @type {Route[]} */
export const ROUTES = [
  ...SECTIONS.flatMap(({ routes }) => routes),
  { name: "account", title: "Account", make: accountPage },
  { name: "connections", title: "Connect an account", make: connectionPage },
  { name: "authorized", title: "Connect an account", make: authorizedPage },
];
