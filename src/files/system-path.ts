/** Where the system's own programs are, whatever the user's PATH says. */
export const SYSTEM_PATH: string[] = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin']
