// What `index.ts` loads when the first route is opened.
export { ask } from './ask.ts'
export { baseUrlOf, openGateway, tokenVariablesOf, variablesOf } from './open.ts'
export { CallTrajectory } from './trajectory/index.ts'
