/** The files at the top of `environment/` that describe an image. */
export const IMAGE_FILES: string[] = ['Dockerfile', 'docker-compose.yaml', 'docker-compose.yml']
